<?xml version="1.0" encoding="UTF-8"?>
<!-- Cyclone DDS configuration that sends all traffic, discovery included, to 127.0.0.1: unicast only, no multicast.
     Cyclone listens on every interface whatever is chosen here, so the tag has it ignore participants that lack it. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <General>
      <Interfaces><NetworkInterface address="127.0.0.1" multicast="false"/></Interfaces>
      <AllowMulticast>false</AllowMulticast>
    </General>
    <Discovery>
      <Tag>bt_exec loopback</Tag>
      <ParticipantIndex>auto</ParticipantIndex>
      <MaxAutoParticipantIndex>31</MaxAutoParticipantIndex>
      <Peers><Peer Address="127.0.0.1"/></Peers>
    </Discovery>
  </Domain>
</CycloneDDS>
