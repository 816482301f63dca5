<root BTCPP_format="4">
  <BehaviorTree ID="Report">
    <Sequence>
      <Stow in_tote="{in_tote}"/>
      <Script code="picked := in_tote > counted;
                    results += [{item: items[len(results)], picked: picked, reason: picked ? '' : reason}];
                    counted = in_tote; reason = 'interrupted'"/>
    </Sequence>
  </BehaviorTree>
</root>
