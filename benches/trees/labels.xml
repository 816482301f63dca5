<!-- Strings that are built, compared and copied on every tick. -->
<root BTCPP_format="4">
  <BehaviorTree ID="Main">
    <Sequence>
      <RunOnce><Script code="n := 0; zone := 'aisle'; label := ''"/></RunOnce>
      <Script code="n = (n + 1) &amp; 15; label = zone .. '-' .. n"/>
      <Script code="shown := label"/>
      <IfThenElse>
        <ScriptCondition code="label == 'aisle-7' || label == 'dock-9'"/>
        <Script code="zone = zone == 'aisle' ? 'dock' : 'aisle'"/>
        <Print/>
      </IfThenElse>
      <SkipUnlessUpdated entry="zone"><Print/></SkipUnlessUpdated>
      <LoopString queue="left;right" value="{side}"><Print _skipIf="side == 'left'"/></LoopString>
    </Sequence>
  </BehaviorTree>
</root>
