<library path=".">
  <class name="BehaviorTree" type="bt_exec_rqt.plugin.TreePlugin" base_class_type="rqt_gui_py::Plugin">
    <description>Watch a bt_exec behavior tree live, start and stop it, and replay its recordings.</description>
    <qtgui>
      <group>
        <label>Introspection</label>
        <icon type="theme">folder</icon>
        <statustip>Plugins related to introspection.</statustip>
      </group>
      <label>Behavior Tree (bt_exec)</label>
      <icon type="theme">preferences-system-network</icon>
      <statustip>Watch a bt_exec behavior tree live, start and stop it, and replay its recordings.</statustip>
    </qtgui>
  </class>
</library>
