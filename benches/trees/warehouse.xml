<!-- A state machine on a string, with loops, hooks and subtrees. -->
<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <ReactiveSequence>
      <RunOnce><Script code="state := 'fetch'; trips := 0; faults := 0; shelf := 0"/></RunOnce>
      <Fallback>
        <Safe/>
        <Sequence>
          <Brake _post="faults += 1"/>
          <Script code="state = 'rest'"/>
        </Sequence>
      </Fallback>
      <Switch3 variable="{state}" case_1="fetch" case_2="deliver" case_3="rest">
        <LoopInt queue="3;1;4;1;5" value="{shelf}" _onSuccess="state = 'deliver'">
          <SubTree ID="Visit" place="{shelf}" trips="{=}"/>
        </LoopInt>
        <Sequence _onSuccess="state = trips > 40 ? 'rest' : 'fetch'">
          <SubTree ID="Visit" place="9" trips="{=}"/>
          <ParallelAll max_failures="2"><Unload/><Scan/><Beep/></ParallelAll>
        </Sequence>
        <Repeat num_cycles="3" _post="state = 'fetch'; trips = 0"><Beep/></Repeat>
        <AlwaysFailure/>
      </Switch3>
    </ReactiveSequence>
  </BehaviorTree>
  <BehaviorTree ID="Visit">
    <RetryUntilSuccessful num_attempts="3">
      <Sequence>
        <Precondition if="place > 2" else="SUCCESS"><Lift/></Precondition>
        <WhileDoElse><Clear/><Drive _onSuccess="trips += 1"/><Honk/></WhileDoElse>
      </Sequence>
    </RetryUntilSuccessful>
  </BehaviorTree>
</root>
