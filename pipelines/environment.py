"""Variables that keep every library from calling home, quiet and patient. They are read when it is imported."""

import os

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "ORT_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    # A head node reports once that statistics are off. The discard port on loopback takes that report.
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
}

CHATTER = (
    "State API may be temporarily unavailable",  # every second, where there is no dashboard
    "Reporting training result",
    "has constructor arguments in the object store",
    "Found credentials in|Found endpoint for|hostname of the client socket",
    "find_unused_parameters=True was specified",
)
"""Lines of Ray's workers that would bury the progress of a stage. Ray's own log files keep them."""

DEFAULTS = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_DATA_LOG_LEVEL": "ERROR",
    "RAY_DEDUP_LOGS_SKIP_REGEX": "|".join(CHATTER),
    "RAY_TRAIN_ENABLE_PRINT_PATCH": "0",  # It prints each line twice.
    # Workers wait at each checkpoint for the controller's next look.
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.25",
    # About a minute of retries. The standard mode gives up within seconds when several threads fail together.
    "AWS_RETRY_MODE": "legacy",
    "AWS_MAX_ATTEMPTS": "8",
}
"""The user's own values win over these."""

EMBEDDED = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, this keeps Ray on loopback.
    "GLOO_SOCKET_IFNAME": "lo",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
}

FORWARDED = ("MLFLOW_", "AWS_ENDPOINT_URL", "AWS_REGION", "AWS_DEFAULT_REGION", "IOID_PRECISION")
"""Prefixes of the variables that go to other machines. Those have their own keys to the store."""


def prepare() -> None:
    os.environ.update(DEFAULTS | dict(os.environ) | NO_TELEMETRY)
    if not os.environ.get("RAY_ADDRESS"):
        os.environ.update(EMBEDDED)


def for_workers() -> dict[str, str]:
    """What a process on another machine needs of this one's environment."""
    own = {name: value for name, value in os.environ.items() if name in DEFAULTS or name.startswith(FORWARDED)}
    return DEFAULTS | own | NO_TELEMETRY
