<root BTCPP_format="4">
  <BehaviorTree ID="Main">
    <Sequence>
      <Timeout msec="5000">
        <WarmUp degrees="40" reached="{temperature}"/>
      </Timeout>
      <Log message="warmed up to {temperature} degrees"/>
    </Sequence>
  </BehaviorTree>
</root>
