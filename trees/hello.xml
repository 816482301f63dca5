<?xml version="1.0"?>
<!-- Needs no server: counts to three in the log. -->
<root BTCPP_format="4">
  <BehaviorTree ID="Hello">
    <Sequence>
      <Script code="count := 0"/>
      <Repeat num_cycles="3">
        <Sequence>
          <Script code="count += 1"/>
          <Log message="hello {count}"/>
          <Sleep msec="300"/>
        </Sequence>
      </Repeat>
    </Sequence>
  </BehaviorTree>
</root>
