cmake_minimum_required(VERSION 3.16)
project(bt_exec_test_interfaces)

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} action/Follow.action action/Work.action DEPENDENCIES builtin_interfaces)

ament_package()
