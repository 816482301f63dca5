"""Keeps ROS processes away from real robots: loopback only, in a domain that nothing else uses.

Usage: python3 isolate.py COMMAND [ARGUMENT]...
"""

import os
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

LOOPBACK_PROFILE = Path(__file__).resolve().with_name("loopback.xml")

# The ports of these domains lie above Linux's ephemeral range, and robots rarely use them.
DOMAINS = range(215, 233)
# The profile's maxInitialPeersRange: how many participants of a domain can find each other.
PARTICIPANTS = 32
# Settings that would add peers, or override the profile.
UNWANTED = (
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_SECURITY_ENABLE",
    "ROS_STATIC_PEERS",
    "ROS_SUPER_CLIENT",
    "FASTDDS_ENVIRONMENT_FILE",
    "RMW_FASTRTPS_USE_QOS_FROM_XML",
)


def profile_variables(profile: Path) -> dict[str, str]:
    """The environment that selects a Fast DDS profile, under its old and its new name."""
    return {f"{name}_DEFAULT_PROFILES_FILE": str(profile) for name in ("FASTRTPS", "FASTDDS")}


def reserve(domain: int) -> socket.socket:
    """Holds the domain while the socket is open. Raises OSError if it is held or inhabited."""
    with ExitStack() as on_error:
        lock = on_error.enter_context(socket.socket(socket.AF_UNIX))
        lock.bind(f"\0bt_exec domain {domain}")
        for participant in range(PARTICIPANTS):
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.bind(("127.0.0.1", 7410 + 250 * domain + 2 * participant))
        on_error.pop_all()
    return lock


def isolate() -> socket.socket:
    """Isolates this process and its children. The domain is theirs while the socket is open."""
    for domain in DOMAINS:
        try:
            lock = reserve(domain)
        except OSError:
            continue
        for name in UNWANTED:
            os.environ.pop(name, None)
        os.environ.update(
            profile_variables(LOOPBACK_PROFILE),
            ROS_DOMAIN_ID=str(domain),
            ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT",
            RMW_IMPLEMENTATION="rmw_fastrtps_cpp",
            SKIP_DEFAULT_XML_FILE="1",
        )
        return lock
    sys.exit(f"error: ROS domains {DOMAINS[0]} to {DOMAINS[-1]} are all in use on this machine")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    reservation = isolate()
    reservation.set_inheritable(True)
    os.execvp(sys.argv[1], sys.argv[1:])
