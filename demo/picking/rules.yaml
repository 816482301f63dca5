# bt_exec verify demo/picking/trees/order.xml --trees demo/picking/trees --nodes demo/picking/nodes.yaml \
#   --set 'items=[bolt]' --rules demo/picking/rules.yaml
leaves:
  Stow: {may: RS, set: {in_tote: [0, 1]}}
  Detect: {set: {found: [[], [{score: 1, pose: {}}]]}}
  TransformPose:
    may: SF
    set:
      result: [{header: {frame_id: base}, pose: {position: {x: 1, y: 0, z: 0}, orientation: {x: 0, y: 0, z: 0, w: 1}}}]
rules:
  arm_is_in: {never: "live('Drive') && since(started('Pick'), succeeded('Stow'))"}
  one_motion_at_a_time: {never: "live('Drive') && live('Pick')"}
  looks_before_it_picks: {never: "started('Pick') && !since(succeeded('Detect'), started('Drive'))"}
  low_battery_stops_the_arm: {whenever: "started('charge')", then: "!running('Pick')", within: 0}
  can_pick: {possible: "succeeded('Pick')"}
