<!-- Branches that keep pre-empting one another, so that most ticks halt something. -->
<root BTCPP_format="4">
  <BehaviorTree ID="Main">
    <ReactiveFallback>
      <ReactiveSequence><Alarm/><Parallel><Move/><Move/><Signal/></Parallel></ReactiveSequence>
      <ReactiveSequence><Called/><AsyncSequence><Signal/><Move/><Signal/></AsyncSequence></ReactiveSequence>
      <ReactiveSequence>
        <Inverter><Tired/></Inverter>
        <KeepRunningUntilFailure><SequenceWithMemory><Signal/><Move/><Move/></SequenceWithMemory></KeepRunningUntilFailure>
      </ReactiveSequence>
      <TryCatch catch_on_halt="true"><ForceSuccess><Move/></ForceSuccess><Move/><Signal/></TryCatch>
    </ReactiveFallback>
  </BehaviorTree>
</root>
