import pytest

from dertrust.errors import UsageError
from dertrust.platform.project.airflow_runs import own_airflow
from dertrust.platform.project.dag_settings import scoring_schedule
from dertrust.platform.project.layout import Project


@pytest.mark.parametrize(
    ("setting", "cron"),
    [
        ("", "0 4 * * *"),
        ("04:00", "0 4 * * *"),
        ("23:05", "5 23 * * *"),
        ("30 */6 * * MON-FRI", "30 */6 * * MON-FRI"),
        ("@daily", "@daily"),
    ],
)
def test_a_schedule_is_a_time_of_day_or_cron(monkeypatch, setting, cron):
    monkeypatch.setenv("DERTRUST_SCHEDULE", setting)
    assert scoring_schedule() == cron


@pytest.mark.parametrize(
    ("variable", "setting"),
    [
        *(("DERTRUST_SCHEDULE", text) for text in ("4am", "24:00", "0 4 * *", "0 4 30 2 *")),
        *(("DERTRUST_RETRY_SECONDS", text) for text in ("30s", "-1", "nan", "inf")),
        ("DERTRUST_KEEP_DAYS", "0"),
    ],
)
def test_a_setting_that_would_remove_a_dag_stops_the_start(
    tmp_path, monkeypatch, variable, setting
):
    monkeypatch.setenv(variable, setting)
    with pytest.raises(UsageError) as raised, own_airflow(Project(tmp_path)):
        pass
    assert str(raised.value).startswith(f"{variable} is {setting!r}; give ")
