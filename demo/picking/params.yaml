/**/bt_exec:
  ros__parameters:
    tree: package://bt_exec/demo/picking/trees/order.xml
    trees: ["package://bt_exec/demo/picking/trees"]
    nodes: ["package://bt_exec/demo/picking/nodes.yaml"]
    serve:
      action: bt_exec_demo/picking/order
      type: bt_exec_picking/action/Order
      goal: {items: items}
      feedback: {results: results}
      result: {results: results}
