"""The few calls to Airflow's REST API that the tests make."""

import requests

from .processes import PATIENCE_SECONDS


def direct_session():
    """A session that no proxy setting or ~/.netrc can send elsewhere or sign in."""
    session = requests.Session()
    session.trust_env = False
    return session


class Airflow:
    def __init__(self, url, password):
        self._url, self._headers = url, {}
        token = self._call("POST", "/auth/token", username="admin", password=password)
        self._headers = {"Authorization": f"Bearer {token['access_token']}"}

    def dags(self):
        errors = self._call("GET", "/api/v2/importErrors")["import_errors"]
        assert not errors, errors[0]["stack_trace"]
        return {dag["dag_id"] for dag in self._call("GET", "/api/v2/dags")["dags"]}

    def trigger(self, dag):
        """The path of a new run."""
        runs = f"/api/v2/dags/{dag}/dagRuns"
        self._call("POST", runs, dag_run_id="test", logical_date=None)
        return f"{runs}/test"

    def runs(self, dag):
        """By path."""
        runs = f"/api/v2/dags/{dag}/dagRuns"
        return {f"{runs}/{run['dag_run_id']}": run for run in self._call("GET", runs)["dag_runs"]}

    def descriptions(self, dag):
        """Of the DAG and each of its tasks."""
        tasks = self._call("GET", f"/api/v2/dags/{dag}/tasks")["tasks"]
        own = self._call("GET", f"/api/v2/dags/{dag}")["description"]
        return {dag: own} | {task["task_id"]: task["doc_md"] for task in tasks}

    def has_ended(self, run):
        return self._call("GET", run)["state"] in ("success", "failed")

    def tasks(self, run):
        """By name, which for a mapped task is like score[0]."""
        found = self._call("GET", f"{run}/taskInstances")["task_instances"]
        return {f"{t['task_id']}[{t['map_index']}]".removesuffix("[-1]"): t for t in found}

    def log(self, run, task):
        lines = self.records(run, task)
        return "\n".join(f"{line['event']} {line.get('error_detail', '')}" for line in lines)

    def records(self, run, task):
        path = f"{run}/taskInstances/{task['task_id']}/logs/{task['try_number']}"
        return self._call("GET", f"{path}?map_index={task['map_index']}")["content"]

    def _call(self, method, path, **body):
        with direct_session() as session:
            answer = session.request(
                method,
                self._url + path,
                json=body or None,
                headers={"Accept": "application/json", **self._headers},
                timeout=PATIENCE_SECONDS,
            )
        assert answer.ok, f"{method} {path}: {answer.status_code} {answer.text}"
        return answer.json()
