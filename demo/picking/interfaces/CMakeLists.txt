cmake_minimum_required(VERSION 3.16)
project(bt_exec_picking)

find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)

file(GLOB interfaces RELATIVE ${PROJECT_SOURCE_DIR} action/*.action msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES geometry_msgs)

ament_package()
