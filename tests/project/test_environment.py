import pytest

from dertrust.errors import UsageError
from dertrust.platform.project.environment import airflow_environment, training_queue
from dertrust.platform.project.layout import Project
from dertrust.platform.project.versioning import corrections_changed


def test_a_folder_is_no_project_until_it_has_a_projects_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dvc.yaml").touch()
    assert Project.find() is None
    with pytest.raises(UsageError, match="dertrust init"):
        Project.current()
    monkeypatch.setenv("DERTRUST_PROJECT", str(tmp_path))
    with pytest.raises(UsageError, match="DERTRUST_PROJECT"):
        Project.find()


def test_variables_move_the_drop_and_the_store(tmp_path, monkeypatch):
    project = Project(tmp_path)
    assert (project.drop, project.fleet) == (str(tmp_path / "workspace/drop"), None)
    monkeypatch.setenv("DERTRUST_DROP", "incoming")
    monkeypatch.setenv("DERTRUST_STORE", "s3://bucket/store")
    assert (project.drop, project.store) == (str(tmp_path / "incoming"), "s3://bucket/store")


def test_another_airflow_of_the_users_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_HOME", "/elsewhere")
    monkeypatch.setenv("AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION", "true")
    environment = airflow_environment(Project(tmp_path))
    assert environment["AIRFLOW_HOME"] == str(tmp_path / "workspace/airflow")
    assert environment["AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION"] == "true"
    assert environment["MLFLOW_DISABLE_TELEMETRY"] == "true"


def test_each_change_of_the_corrections_is_seen_once_and_without_dvc(tmp_path, save):
    project = Project(tmp_path)  # It has no DVC repository.
    save("corrections/.a.json.part", "half")
    assert not corrections_changed(project)
    for content in ("first", "second"):
        correction = save("corrections/a.json", content)
        assert [corrections_changed(project) for _ in range(2)] == [True, False]
    correction.unlink()
    assert [corrections_changed(project) for _ in range(2)] == [True, False]


def test_one_setting_sends_the_gpu_queue_to_a_cpu_worker(monkeypatch):
    assert training_queue("gpu") == "gpu"
    monkeypatch.setenv("DERTRUST_GPU_QUEUE", "default")
    assert training_queue("gpu") == "default"
