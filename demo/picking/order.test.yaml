# Scenarios for the order-picking mission. Run them with `bt_exec test demo/picking/order.test.yaml`.
tree: trees/order.xml
trees: trees
nodes: nodes.yaml
set: {items: [cup]}

leaves:
  BatteryAbove: {msg.percentage: 0.8}
  Drive: {takes: 1}
  Detect:
    found:
      - {score: 0.4, pose: {header: {frame_id: camera}, pose: {position: {x: 0.9, y: 0.3, z: 0}, orientation: {x: 0, y: 0, z: 0, w: 1}}}}
      - {score: 0.9, pose: {header: {frame_id: camera}, pose: {position: {x: 0.5, y: 0.1, z: 0}, orientation: {x: 0, y: 0, z: 0, w: 1}}}}
  TransformPose:
    transform: {translation: {x: 0.2, y: 0, z: 1}, rotation: {x: 0, y: 0, z: 0, w: 1}}
  Pick: {takes: 1, halt_takes: 0.2}
  Stow: {in_tote: 0}

rules:
  drives_with_the_arm_in: {never: "live('Drive') && since(started('Pick'), succeeded('Stow'))"}

scenarios:
  picks the best detection:
    leaves:
      Stow: [{in_tote: 0, times: 2}, {in_tote: 1}]
    expect:
      calls:
        - Stow
        - Stow
        - Drive: {to: {x: 4, y: 1}}
        - Detect: {item: cup}
        - Pick:
            pre_grasp.pose.position: {x: 0.55, y: 0.1, z: 1}
            grasp.pose.position: {x: 0.68, y: 0.1, z: 1}
        - Stow
      blackboard:
        results: [{item: cup, picked: true}]

  stows the arm before it drives to the dock:
    leaves:
      BatteryAbove:
        - {msg.percentage: 0.8}
        - {msg.percentage: 0.1, at: 1.5}
        - {msg.percentage: 0.95, at: 4}
    expect:
      calls: [..., Pick, cancel Pick, Stow, Drive: {to: {x: 0, y: 0}}, Stow, Drive: {to: {x: 4, y: 1}}, Detect, Pick, Stow]

  gives up on an empty shelf after three looks:
    leaves:
      Detect: {found: []}
    expect:
      calls: [..., Drive, Detect, Detect, Detect, Stow]
      blackboard:
        results: [{picked: false, reason: no cup is on the shelf}]

  reports an item that no shelf holds:
    set: {items: [anvil]}
    expect:
      calls: [Stow, Stow]
      blackboard:
        results[0].reason: no shelf holds anvil

  the operator skips an item:
    set: {items: [cup, bolt]}
    leaves:
      SkipPressed: {at: 0.5}
    expect:
      calls: [..., Drive, cancel Drive, Stow, Stow, Drive: {to: {x: 2, y: 1}}, ...]
      blackboard:
        results: [{reason: skipped by the operator}, {item: bolt}]

  a stop stows the arm:
    stop: 1.5
    expect:
      calls: [..., Pick, cancel Pick, Stow]
      blackboard:
        results: [{item: cup, reason: interrupted}]
