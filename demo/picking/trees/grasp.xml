<root BTCPP_format="4">
  <BehaviorTree ID="Grasp">
    <Sequence>
      <Detect item="{item}" found="{found}"/>
      <Fail reason="no {item} is on the shelf" _skipIf="len(found) > 0"/>
      <Script code="best := max_by(found, d -> d.score)"/>
      <TransformPose pose="{best.pose}" target_frame="bt_exec_demo/base" result="{target}"/>
      <Script code="pre_grasp := compose(target, pose(-0.15, 0, 0)); grasp := compose(target, pose(-0.02, 0, 0))"/>
      <Pick item="{item}" pre_grasp="{pre_grasp}" grasp="{grasp}"/>
    </Sequence>
  </BehaviorTree>
</root>
