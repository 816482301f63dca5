<!-- A lawn mower, with many guards over a few long actions. -->
<root BTCPP_format="4">
  <BehaviorTree ID="Main">
    <ReactiveFallback>
      <ReactiveSequence>
        <Fallback>
          <Lifted/>
          <Tilted/>
          <Rain/>
        </Fallback>
        <Sequence>
          <BladeOff/>
          <Home/>
        </Sequence>
      </ReactiveSequence>
      <ReactiveSequence>
        <Gps/>
        <Inside/>
        <Charged/>
        <Repeat num_cycles="4">
          <Sequence>
            <Plan/>
            <ParallelAll max_failures="1">
              <ReactiveSequence>
                <Clear/>
                <Stripe/>
              </ReactiveSequence>
              <Blade/>
            </ParallelAll>
            <ForceSuccess>
              <IfThenElse>
                <Edge/>
                <Turn/>
                <Reverse/>
              </IfThenElse>
            </ForceSuccess>
          </Sequence>
        </Repeat>
      </ReactiveSequence>
      <SequenceWithMemory>
        <BladeOff/>
        <Reverse/>
        <Turn/>
      </SequenceWithMemory>
    </ReactiveFallback>
  </BehaviorTree>
</root>
