<!-- A goalkeeper, whose branches are chosen by scripts. -->
<root BTCPP_format="4" main_tree_to_execute="Main">
  <BehaviorTree ID="Main">
    <ReactiveSequence>
      <RunOnce>
        <Script code="x := 0.0; v := 0.25; saves := 0; near := false"/>
      </RunOnce>
      <Script code="x += v; v = (x &gt; 4 || x &lt; -4) ? -v : v; near = x &gt; -1 &amp;&amp; x &lt; 1"/>
      <ReactiveFallback>
        <Precondition if="near &amp;&amp; v &gt; 0" else="FAILURE">
          <SubTree ID="Dive" _autoremap="true"/>
        </Precondition>
        <Sequence _while="x &gt; 2">
          <Track/>
          <Shuffle/>
        </Sequence>
        <WhileDoElse>
          <Sees/>
          <Track/>
          <Scan/>
        </WhileDoElse>
      </ReactiveFallback>
    </ReactiveSequence>
  </BehaviorTree>
  <BehaviorTree ID="Dive">
    <Sequence>
      <SetBlackboard output_key="side" value="left"/>
      <Jump _post="saves += 1"/>
      <GetUp/>
    </Sequence>
  </BehaviorTree>
</root>
