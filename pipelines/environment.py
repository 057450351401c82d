"""Switches that keep every library from calling home. They must be set before that library is imported."""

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
    "has constructor arguments in the object store",
    "Requesting resources|Attempting to start training|Setting up process group",
    "Checkpoint successfully created|Reporting training result",
    "Started training worker group|world_rank=",
    "find_unused_parameters=True was specified",
)
"""Lines of Ray's workers that would bury the progress of a stage. Ray's own log files keep them."""

QUIET = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_DATA_LOG_LEVEL": "WARNING",
    "RAY_DEDUP_LOGS_SKIP_REGEX": "|".join(CHATTER),
}

LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "GLOO_SOCKET_IFNAME": "lo"}


def prepare() -> None:
    os.environ.update(NO_TELEMETRY | QUIET)
    if not os.environ.get("RAY_ADDRESS"):
        os.environ.update(LOOPBACK_ONLY)
