# The production topology. `python3 configure.py FOLDER` writes the .env that it needs, and
# docs/operations.md is the runbook. tests/docker runs these commands and settings as processes.
name: dertrust

x-service: &service
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  logging: {driver: local}  # Unlike the default driver, it rotates.

x-dertrust: &dertrust
  <<: *service
  image: dertrust:${DERTRUST_TAG:-local}
  pull_policy: never  # The image is built here. One of that name in a registry is a stranger's.

x-build: &build
  context: ..
  dockerfile: docker/Dockerfile
  args: &build-arguments {UID: "${DERTRUST_UID:?run configure.py}", TORCH_INDEX: "${DERTRUST_CPU_TORCH_INDEX:-}"}

x-health: &health {interval: 30s, timeout: 20s, retries: 4, start_period: 5m, start_interval: 3s}

# The shared volume: DAGs, settings, data, DVC's cache, the drop folder, the store and task logs.
x-project: &project
  type: bind
  source: ${DERTRUST_PROJECT_FOLDER:?run configure.py}
  target: /project
  bind: {create_host_path: false}

x-no-usage-reports: &no-usage-reports
  DVC_NO_ANALYTICS: "1"
  GX_ANALYTICS_ENABLED: "false"
  HF_HUB_DISABLE_TELEMETRY: "1"
  HF_HUB_DISABLE_UPDATE_CHECK: "1"
  MLFLOW_DISABLE_TELEMETRY: "true"
  MLFLOW_MODEL_CATALOG_URI: ""
  ORT_DISABLE_TELEMETRY: "1"

x-airflow-settings: &airflow-settings
  <<: *no-usage-reports
  DERTRUST_PROJECT: /project
  DERTRUST_GPU_QUEUE: ${DERTRUST_GPU_QUEUE:-default}
  # These have no value here, so they take that of .env if it has one.
  DERTRUST_DROP:
  DERTRUST_STORE:
  DERTRUST_FLEET:
  DERTRUST_SCHEDULE:
  DERTRUST_SHARD_FILES:
  DERTRUST_SOURCE_SHARDS: ${DERTRUST_SOURCE_SHARDS:-4}
  DERTRUST_SETTLE_SECONDS:
  DERTRUST_RETRY_SECONDS:
  DERTRUST_NOTIFIER:
  DERTRUST_KEEP_DAYS:
  AIRFLOW__CORE__DAGS_FOLDER: /project/dags
  AIRFLOW__CORE__LOAD_EXAMPLES: "false"
  AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT: "120"
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:${AIRFLOW_PORT:-8080}/execution/
  AIRFLOW__API__BASE_URL: http://127.0.0.1:${AIRFLOW_PORT:-8080}
  AIRFLOW__LOGGING__BASE_LOG_FOLDER: /project/workspace/logs/tasks
  AIRFLOW__LOGGING__DAG_PROCESSOR_CHILD_PROCESS_LOG_DIRECTORY: /project/workspace/logs/tasks/dag_processor
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run configure.py}@redis:${REDIS_PORT:-6379}/0
  AIRFLOW__CELERY__RESULT_BACKEND: db+postgresql+psycopg://celery:${CELERY_DATABASE_PASSWORD:?run configure.py}@postgres:${POSTGRES_PORT:-5432}/celery
  AIRFLOW__CELERY__OPERATION_TIMEOUT: "30"
  # Redis hands a task out again after this long, which would end a training that is still running.
  AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT: "604800"

# Airflow's database and keys, which no worker is given.
x-control-settings: &control-settings
  <<: *airflow-settings
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${AIRFLOW_DATABASE_PASSWORD:?run configure.py}@postgres:${POSTGRES_PORT:-5432}/airflow
  AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run configure.py}
  AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run configure.py}
  AIRFLOW__API__SECRET_KEY: ${AIRFLOW_SESSION_SECRET:?run configure.py}
  AIRFLOW__CORE__AUTH_MANAGER: airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager
  AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "false"
  AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL: "300"
  AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT: "180"
  AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE: ${SCHEDULES_ON:-true}
  AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT: ${WORKER_LOST_SECONDS:-120}
  # A queued task is sent again every ten minutes. By default it fails after half an hour, though
  # it only waits for the GPU. This lets it wait for a week.
  AIRFLOW__SCHEDULER__NUM_STUCK_IN_QUEUED_RETRIES: "1000"
  # The task's token expires after those ten minutes, and it is sent again only at the next check.
  # So the token is accepted for longer than a check can take to come. A longer time in the queue
  # would not do: it is also how long a task that Celery has lost holds up its DAG.
  AIRFLOW__SCHEDULER__TASK_QUEUED_TIMEOUT_CHECK_INTERVAL: "30"
  AIRFLOW__API_AUTH__JWT_LEEWAY: "180"

x-mlflow-account: &mlflow-account
  MLFLOW_TRACKING_URI: http://mlflow:${MLFLOW_PORT:-5000}
  MLFLOW_TRACKING_USERNAME: worker
  MLFLOW_TRACKING_PASSWORD: ${MLFLOW_WORKER_PASSWORD:?run configure.py}

x-control: &control
  <<: *dertrust
  environment: *control-settings
  volumes: [*project]
  depends_on:
    airflow-setup: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *dertrust
  environment: &worker-settings
    <<: [*airflow-settings, *mlflow-account]
    # On a busy host, the first answer of a newly started API server takes longer than the usual 5 s.
    AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT: "60"
    MLFLOW_ALLOW_PICKLE_DESERIALIZATION: "false"
    HF_HOME: /project/workspace/huggingface
    HF_TOKEN:
    HF_ENDPOINT:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_DEFAULT_REGION:
    AWS_ENDPOINT_URL:
  volumes: [*project]
  depends_on:
    api-server: {condition: service_healthy}
    mlflow-setup: {condition: service_completed_successfully}
  stop_grace_period: 5m  # A worker that is told to stop first finishes its tasks.
  healthcheck:
    <<: *health
    test: >-
      CELERY_BROKER_URL=$$AIRFLOW__CELERY__BROKER_URL
      celery inspect ping --timeout 10 --destination celery@$$HOSTNAME

# While nothing trains, it takes its share of the scoring.
x-gpu-worker: &gpu-worker
  <<: *worker
  image: dertrust:${DERTRUST_TAG:-local}-cuda
  build:
    <<: *build
    args: {<<: *build-arguments, TORCH_INDEX: ""}
  environment:
    <<: *worker-settings
    DERTRUST_DEVICE: cuda  # With too old a driver, PyTorch would train on the CPU without a word.
  hostname: gpu-worker
  command: >-
    airflow celery worker --skip-serve-logs --celery-hostname gpu-worker
    --queues gpu,default --concurrency ${GPU_WORKER_SLOTS:-1}
  shm_size: 2gb  # PyTorch passes batches between processes through it.
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

services:
  postgres:
    <<: *service
    image: postgres:17-bookworm
    user: postgres
    command: postgres -c listen_addresses=0.0.0.0
    environment:
      PGPORT: ${POSTGRES_PORT:-5432}
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run configure.py}
      AIRFLOW_DATABASE_PASSWORD: ${AIRFLOW_DATABASE_PASSWORD:?run configure.py}
      CELERY_DATABASE_PASSWORD: ${CELERY_DATABASE_PASSWORD:?run configure.py}
      MLFLOW_DATABASE_PASSWORD: ${MLFLOW_DATABASE_PASSWORD:?run configure.py}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:${POSTGRES_PORT:-5432}"]
    healthcheck:
      <<: *health
      test: pg_isready --host 127.0.0.1 --username postgres

  redis:
    <<: *service
    image: redis:7.2-bookworm
    user: redis
    command: >-
      redis-server --bind 0.0.0.0 --port ${REDIS_PORT:-6379} --dir /data --appendonly yes
      --requirepass ${REDIS_PASSWORD:?run configure.py}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run configure.py}
    volumes: [redis:/data]
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:${REDIS_PORT:-6379}"]
    healthcheck:
      <<: *health
      test: redis-cli -p ${REDIS_PORT:-6379} ping | grep PONG

  mlflow:
    <<: *dertrust
    command: mlflow server --app-name basic-auth --host 0.0.0.0 --port ${MLFLOW_PORT:-5000}
    env_file: ../mlflow/server.env
    environment:
      <<: *no-usage-reports
      PGHOST: postgres
      PGPORT: ${POSTGRES_PORT:-5432}
      PGUSER: mlflow
      PGPASSWORD: ${MLFLOW_DATABASE_PASSWORD:?run configure.py}
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_ADMIN_PASSWORD:?run configure.py}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_SESSION_SECRET:?run configure.py}
    volumes:
      - artifacts:/artifacts
      - ../mlflow/basic_auth.ini:/etc/mlflow/basic_auth.ini:ro
    ports: ["127.0.0.1:${MLFLOW_PORT:-5000}:${MLFLOW_PORT:-5000}"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: curl --fail --silent http://127.0.0.1:${MLFLOW_PORT:-5000}/health

  mlflow-setup:
    <<: *dertrust
    restart: "no"
    command: sh /setup.sh
    environment:
      <<: *mlflow-account
      MLFLOW_ADMIN_PASSWORD: ${MLFLOW_ADMIN_PASSWORD:?run configure.py}
    volumes: [./mlflow-setup.sh:/setup.sh:ro]
    depends_on:
      mlflow: {condition: service_healthy}

  airflow-setup:
    <<: *dertrust
    build: *build  # For all that share the image: several builds would race for its name.
    restart: "no"
    command: sh /setup.sh
    environment:
      <<: *control-settings
      AIRFLOW_ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run configure.py}
    volumes: [*project, ./airflow-setup.sh:/setup.sh:ro]
    depends_on:
      postgres: {condition: service_healthy}

  api-server:
    <<: *control
    command: airflow api-server --host 0.0.0.0 --port ${AIRFLOW_PORT:-8080}
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8080}:${AIRFLOW_PORT:-8080}"]
    healthcheck:
      <<: *health
      test: >-
        curl --silent http://127.0.0.1:${AIRFLOW_PORT:-8080}/api/v2/monitor/health
        | grep '"metadatabase":{"status":"healthy"'

  scheduler:
    <<: *control
    command: airflow scheduler --skip-serve-logs
    healthcheck:
      <<: *health
      test: >-
        curl --silent http://api-server:${AIRFLOW_PORT:-8080}/api/v2/monitor/health
        | grep '"scheduler":{"status":"healthy"'

  dag-processor:
    <<: *control
    command: airflow dag-processor
    healthcheck:
      <<: *health
      test: >-
        curl --silent http://api-server:${AIRFLOW_PORT:-8080}/api/v2/monitor/health
        | grep '"dag_processor":{"status":"healthy"'

  pruner:
    <<: *control
    command: python -P -m dertrust.platform.project.pruning
    healthcheck:
      <<: *health
      test: find workspace/logs/pruned -mtime -2 | grep pruned

  cpu-worker:
    <<: *worker
    hostname: cpu-worker
    command: >-
      airflow celery worker --skip-serve-logs --celery-hostname cpu-worker
      --queues default --concurrency ${CPU_WORKER_SLOTS:-4}

  gpu-worker:
    <<: *gpu-worker
    profiles: [gpu]

  # The same worker on another host, where a tunnel brings the four published ports to loopback.
  remote-gpu-worker:
    <<: *gpu-worker
    profiles: [remote]
    depends_on: {}
    network_mode: host
    extra_hosts: {postgres: 127.0.0.1, redis: 127.0.0.1, mlflow: 127.0.0.1, api-server: 127.0.0.1}

volumes:
  postgres:
  redis:
  artifacts:
