-- Run once, on an empty data volume. Each role can open its own database and no other, so a
-- worker, which has Celery's password, cannot reach Airflow's tables or the registry's.
\getenv airflow_password AIRFLOW_DATABASE_PASSWORD
\getenv celery_password CELERY_DATABASE_PASSWORD
\getenv mlflow_password MLFLOW_DATABASE_PASSWORD

CREATE ROLE airflow LOGIN PASSWORD :'airflow_password';
CREATE ROLE celery LOGIN PASSWORD :'celery_password';
CREATE ROLE mlflow LOGIN PASSWORD :'mlflow_password';

CREATE DATABASE airflow OWNER airflow;
CREATE DATABASE celery OWNER celery;
CREATE DATABASE mlflow OWNER mlflow;

REVOKE ALL ON DATABASE airflow, celery, mlflow FROM PUBLIC;
