//! Clients of actions, services and topics.
