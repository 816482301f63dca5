<root BTCPP_format="4">
  <BehaviorTree ID="Order">
    <Sequence>
      <LoadYaml file="../warehouse.yaml" value="{warehouse}"/>
      <Script code="results := []; reason := 'interrupted'"/>
      <Stow in_tote="{counted}"/>
      <Finally>
        <KeepCharged dock="{warehouse.dock}">
          <!-- After a charge, these two go on where they were halted. -->
          <Loop queue="{items}" value="{item}">
            <SequenceWithMemory>
              <ReactiveFallback>
                <SkipPressed _onSuccess="reason = 'skipped by the operator'"/>
                <SubTree ID="Fetch" _autoremap="true" _onFailure="reason = _reason"/>
                <AlwaysSuccess name="go_on"/>
              </ReactiveFallback>
              <SubTree ID="Report" _autoremap="true"/>
            </SequenceWithMemory>
          </Loop>
        </KeepCharged>
        <SubTree ID="Report" name="report_unfinished" _autoremap="true" _skipIf="len(results) == len(items)"/>
      </Finally>
    </Sequence>
  </BehaviorTree>
</root>
