<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>bt_exec</name>
  <version>0.2.0</version>
  <description>A ROS 2 node that executes behavior trees and leaves no goal running.</description>
  <maintainer email="bt_exec@example.invalid">The bt_exec project</maintainer>
  <license file="LICENSE">Apache-2.0</license>

  <!-- Rust comes from rustup, since the cargo that rosdep would install is too old. See docs/install.md. -->
  <!-- r2r generates its bindings with bindgen. -->
  <build_depend>libclang-dev</build_depend>

  <depend>rcl</depend>
  <depend>rcl_action</depend>
  <depend>rcl_yaml_param_parser</depend>
  <depend>rcutils</depend>
  <depend>rmw</depend>
  <depend>rmw_implementation</depend>
  <depend>rosidl_runtime_c</depend>
  <depend>rosidl_typesupport_c</depend>
  <depend>rosidl_typesupport_introspection_c</depend>

  <!-- The interfaces that are compiled in. Those that a tree names are loaded at run time. -->
  <depend>action_msgs</depend>
  <depend>builtin_interfaces</depend>
  <depend>diagnostic_msgs</depend>
  <depend>rcl_interfaces</depend>
  <depend>rosgraph_msgs</depend>
  <depend condition="$ROS_DISTRO != humble">service_msgs</depend>
  <depend>std_msgs</depend>
  <depend>std_srvs</depend>
  <depend condition="$ROS_DISTRO != humble">type_description_interfaces</depend>
  <depend>unique_identifier_msgs</depend>

  <!-- Lifecycle, and the leaves that use TF -->
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>

  <!-- The launch file -->
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>util-linux</exec_depend>

  <!-- The demo and the example trees -->
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>test_msgs</exec_depend>

  <!-- The rqt plugin -->
  <exec_depend>python_qt_binding</exec_depend>
  <exec_depend>rqt_gui</exec_depend>
  <exec_depend>rqt_gui_py</exec_depend>

  <test_depend>nav_msgs</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>rosidl_default_generators</test_depend>

  <export>
    <build_type>ament_cargo</build_type>
    <rqt_gui plugin="${prefix}/rqt/plugin.xml"/>
  </export>
</package>
