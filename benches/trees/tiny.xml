<!-- So small that the fixed cost of a tick shows. -->
<root BTCPP_format="4">
  <BehaviorTree ID="Main">
    <ReactiveSequence><Ready/><Move/></ReactiveSequence>
  </BehaviorTree>
</root>
