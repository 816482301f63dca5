# Two executors, of which one serves its tree as an action and the other calls it. See docs/action-server.md.

/**/inner:
  ros__parameters:
    tree: |
      <root BTCPP_format="4">
        <BehaviorTree ID="Errand">
          <RosAction name="drive" action="bt_exec_demo/drive" type="test_msgs/action/Fibonacci"
                     goal.order="{steps}" feedback.sequence="{so_far}" result.sequence="{done}"/>
        </BehaviorTree>
      </root>
    serve:
      action: errand
      type: test_msgs/action/Fibonacci
      goal: {order: "{steps}"}
      feedback: {sequence: "{so_far}"}
      result: {sequence: "{done}"}

/**/outer:
  ros__parameters:
    tree: |
      <root BTCPP_format="4">
        <BehaviorTree ID="Mission">
          <RosAction name="errand" action="errand" type="test_msgs/action/Fibonacci" goal.order="600"/>
        </BehaviorTree>
      </root>
