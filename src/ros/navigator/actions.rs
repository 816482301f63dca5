//! The two actions, and how they differ.

pub struct NavigateAction {
    /// Its name, which is also that of its section in the parameters.
    pub name: &'static str,
    pub type_name: &'static str,
    /// The class that serves it in Nav2.
    pub plugin: &'static str,
    /// The field of its goal that has the pose or the poses.
    pub field: &'static str,
    /// The parameter that names the blackboard key of that field.
    pub key: &'static str,
    /// The parameter that names its default tree.
    pub tree: &'static str,
}

pub const TO_POSE: NavigateAction = NavigateAction {
    name: "navigate_to_pose",
    type_name: "nav2_msgs/action/NavigateToPose",
    plugin: "nav2_bt_navigator::NavigateToPoseNavigator",
    field: "pose",
    key: "goal_blackboard_id",
    tree: "default_nav_to_pose_bt_xml",
};

pub const THROUGH_POSES: NavigateAction = NavigateAction {
    name: "navigate_through_poses",
    type_name: "nav2_msgs/action/NavigateThroughPoses",
    plugin: "nav2_bt_navigator::NavigateThroughPosesNavigator",
    field: "poses",
    key: "goals_blackboard_id",
    tree: "default_nav_through_poses_bt_xml",
};

pub const ACTIONS: [&NavigateAction; 2] = [&TO_POSE, &THROUGH_POSES];
