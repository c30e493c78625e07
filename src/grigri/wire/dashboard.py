"""Where the dashboard is, on the controller and on the relay that `grigri dashboard` runs."""

PAGE = "/dashboard/"
QUESTION = f"{PAGE}api/"
MAX_QUESTION_BYTES = 1024 * 1024
