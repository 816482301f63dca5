# bt_exec verify trees/patrol.xml --nodes config/nav2.yaml --rules trees/patrol.rules.yaml
leaves:
  Busy: {may: SF}
rules:
  one_place_at_a_time: {never: "live('leg') && live('dock')"}
  low_battery_ends_the_leg: {whenever: "failed('battery_ok')", then: "!running('leg')", within: 0}
  stays_until_charged: {never: "started('leg') && since(started('dock'), succeeded('charged'))"}
  backs_up_only_when_still: {never: "live('BackUp') && live('NavigateToPose')"}
  can_charge: {possible: "succeeded('charged')"}
