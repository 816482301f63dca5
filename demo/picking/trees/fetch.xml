<root BTCPP_format="4">
  <BehaviorTree ID="Fetch">
    <Sequence>
      <Fail reason="no shelf holds {item}" _skipIf="exists(warehouse.shelves[item])"/>
      <Stow in_tote="{in_tote}"/>
      <!-- A pick can succeed just as it is halted, so the tote decides whether it did. -->
      <Sequence _skipIf="in_tote > counted">
        <Drive to="{warehouse.shelves[item]}"/>
        <RetryUntilSuccessful num_attempts="3">
          <SubTree ID="Grasp" item="{item}"/>
        </RetryUntilSuccessful>
      </Sequence>
    </Sequence>
  </BehaviorTree>
</root>
