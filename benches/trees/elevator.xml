<!-- A delivery by lift, with a subtree, a Switch and retries. -->
<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <Sequence>
      <RunOnce>
        <Script code="floor := 0; target := 3; trips := 0; mode := 'up'"/>
      </RunOnce>
      <ReactiveSequence>
        <Inverter>
          <Fire/>
        </Inverter>
        <Sequence>
          <SubTree ID="Ride" from="{floor}" to="{target}"/>
          <Switch2 variable="{mode}" case_1="up" case_2="down">
            <Script code="target = 0; mode = 'down'"/>
            <Script code="target = 3; mode = 'up'"/>
            <AlwaysFailure/>
          </Switch2>
          <RetryUntilSuccessful num_attempts="3">
            <Sequence>
              <Knock/>
              <Door/>
              <HandOver _onSuccess="trips += 1"/>
            </Sequence>
          </RetryUntilSuccessful>
        </Sequence>
      </ReactiveSequence>
    </Sequence>
  </BehaviorTree>
  <BehaviorTree ID="Ride">
    <Fallback>
      <ScriptCondition code="from == to"/>
      <Sequence>
        <Call/>
        <Parallel success_count="2" failure_count="1">
          <Wait/>
          <Blink/>
        </Parallel>
        <Fallback>
          <Room/>
          <Sequence>
            <Ask/>
            <Wait/>
          </Sequence>
        </Fallback>
        <Enter/>
        <Press/>
        <Wait/>
        <Leave _onSuccess="from = to"/>
      </Sequence>
    </Fallback>
  </BehaviorTree>
</root>
