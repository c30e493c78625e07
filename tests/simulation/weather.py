"""How often each fault strikes. A seed has only some of them, so that none hides the others."""

from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Weather:
    # At each step of a node.
    crash: float = 0
    pause: float = 0  # for long enough to be expelled
    delay: float = 0  # while all else goes on, the node's own other jobs included
    database_fault: float = 0
    backup: float = 0
    restore: float = 0  # of any backup that has been taken
    # At each call to the cloud.
    cloud_fault: float = 0
    lost_reply: float = 0
    # At each launch.
    late_launch: float = 0
    bad_launch: float = 0
    stale_listing: float = 0
    # At each wait between requests.
    silence: float = 0
    vanishing: float = 0
    outage: float = 0  # of the store, or of the whole controller
    clock_step: float = 0
    # At each hook.
    hook_failure: float = 0


CALM = Weather()
_WORST = Weather(
    crash=0.04,
    pause=0.04,
    delay=0.06,
    database_fault=0.03,
    backup=0.015,
    restore=0.015,
    cloud_fault=0.3,
    lost_reply=0.4,
    late_launch=0.4,
    bad_launch=0.5,
    stale_listing=0.8,
    silence=0.5,
    vanishing=0.15,
    outage=0.3,
    clock_step=0.3,
    hook_failure=0.1,
)


def some_weather(random):
    rates = {
        field.name: round(getattr(_WORST, field.name) * random.uniform(0.2, 1), 3)
        for field in fields(Weather)
        if random.random() < 0.5
    }
    rates["backup"] = rates["restore"] = rates.get("restore", 0)  # Neither is any use alone.
    return Weather(**rates)
