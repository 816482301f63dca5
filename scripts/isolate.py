"""Keeps ROS processes away from real robots: loopback only, in a domain that nothing else uses.

Usage: python3 isolate.py COMMAND [ARGUMENT]...
"""

import os
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

FAST_DDS_PROFILE = Path(__file__).resolve().with_name("loopback.xml")
CYCLONE_PROFILE = FAST_DDS_PROFILE.with_name("loopback-cyclone.xml")
# The middlewares that have such a profile. The first replaces any other.
MIDDLEWARES = ("rmw_fastrtps_cpp", "rmw_cyclonedds_cpp")

# The ports of these domains lie above Linux's ephemeral range, and robots rarely use them.
DOMAINS = range(215, 233)
# How many participants of a domain the profiles let find each other.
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


def profile_variables(
    fast_dds: Path = FAST_DDS_PROFILE, cyclone: Path = CYCLONE_PROFILE
) -> dict[str, str]:
    """The environment that selects these profiles. Fast DDS has an old and a new name for it."""
    return {
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(fast_dds),
        "FASTDDS_DEFAULT_PROFILES_FILE": str(fast_dds),
        "CYCLONEDDS_URI": f"file://{cyclone}",
    }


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
        chosen = os.environ.get("RMW_IMPLEMENTATION", "")
        os.environ.update(
            profile_variables(),
            ROS_DOMAIN_ID=str(domain),
            ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT",
            RMW_IMPLEMENTATION=chosen if chosen in MIDDLEWARES else MIDDLEWARES[0],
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
