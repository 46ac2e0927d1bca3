# The stage graph. The training DAG makes a task of each stage; `meta` gives its queue and retries.
# A stage lists the code that can change its result, and a test holds these lists to the imports.
stages:
  generate_units:
    desc: Units from the 2026 paper's ranges and a consistent fleet, as JSON and SCADA logs.
    cmd: python -m dertrust.platform.stages generate_units
    deps:
      - dertrust/core
      - dertrust/platform/stages/generate_units.py
      - dertrust/platform/stages/seeds.py
      - dertrust/synthetic/fleet.py
      - dertrust/synthetic/logs.py
      - dertrust/synthetic/paper.py
    params:
      - ${profile}.units
    outs:
      - workspace/data/paper
      - workspace/data/fleet

  generate_documents:
    desc: Emails, reports and logs in many wordings.
    cmd: python -m dertrust.platform.stages generate_documents
    deps:
      - dertrust/core/quantities.py
      - dertrust/parsing/numbers.py
      - dertrust/platform/stages/generate_documents.py
      - dertrust/platform/stages/seeds.py
      - dertrust/synthetic
    params:
      - ${profile}.documents
    outs:
      - workspace/data/varied

  expand_corrections:
    desc: Training and test documents from the operators' corrections.
    cmd: python -m dertrust.platform.stages expand_corrections
    # DVC hashes the folder after the stage, so a correction saved meanwhile would pass for read.
    always_changed: true
    deps:
      - corrections
      - dertrust/core/periods.py
      - dertrust/core/quantities.py
      - dertrust/core/statements.py
      - dertrust/learning/corrections.py
      - dertrust/parsing
      - dertrust/platform/stages/expand_corrections.py
      - dertrust/platform/stages/seeds.py
      - dertrust/readers/text
      - dertrust/synthetic
      - dertrust/threads.py
    params:
      - corrections
    outs:
      - workspace/data/corrections

  validate:
    desc: Great Expectations on every data set. A failure stops all training.
    cmd: python -m dertrust.platform.stages validate
    meta: {retries: 0}
    deps:
      - workspace/data/paper
      - workspace/data/fleet
      - workspace/data/varied
      - workspace/data/corrections
      - dertrust/core
      - dertrust/learning/validation.py
      - dertrust/platform/stages/validate.py
      - dertrust/synthetic/paper.py
      - dertrust/trust/examples.py
      - dertrust/trust/network.py
      - dertrust/trust/policy.py
      - dertrust/validation.py
    outs:
      - workspace/results/validation

  train_reader:
    desc: The model that finds the quantities in a text.
    cmd: python -m dertrust.platform.stages train_reader
    meta: {queue: gpu}
    deps:
      - workspace/results/validation
      - workspace/data/paper/train.parquet
      - workspace/data/fleet/train.parquet
      - workspace/data/varied/train.parquet
      - workspace/data/varied/calibration.parquet
      - workspace/data/corrections
      - dertrust/bundle.py
      - dertrust/core
      - dertrust/learning/checkpoint.py
      - dertrust/learning/device.py
      - dertrust/learning/gpt2.py
      - dertrust/learning/muon.py
      - dertrust/learning/reader/examples.py
      - dertrust/learning/reader/fit.py
      - dertrust/learning/reader/network.py
      - dertrust/parsing
      - dertrust/platform/stages/train_reader.py
      - dertrust/readers/text
      - dertrust/shipped/reader
      - dertrust/synthetic
      - dertrust/threads.py
    params:
      - ${profile}.reader
    outs:
      - workspace/models/reader
      - workspace/results/reader/origin.json
      - workspace/results/reader/curves.json
    metrics:
      - workspace/results/reader/metrics.json

  train_trust:
    desc: The monotone network that turns five metrics into trust.
    cmd: python -m dertrust.platform.stages train_trust
    meta: {queue: gpu}
    deps:
      - workspace/results/validation/paper.json
      - workspace/results/validation/fleet.json
      - workspace/data/paper/train.parquet
      - workspace/data/fleet/train.parquet
      - dertrust/core
      - dertrust/learning/device.py
      - dertrust/learning/trust.py
      - dertrust/platform/stages/train_trust.py
      - dertrust/synthetic/paper.py
      - dertrust/trust/examples.py
      - dertrust/trust/network.py
      - dertrust/trust/policy.py
    params:
      - trust
    outs:
      - workspace/models/trust
      - workspace/results/trust/origin.json
      - workspace/results/trust/curves.json
    metrics:
      - workspace/results/trust/metrics.json

  evaluate:
    desc: Both models as one bundle, measured on each slice of the test data.
    cmd: python -m dertrust.platform.stages evaluate
    deps:
      - workspace/models/reader
      - workspace/models/trust
      - workspace/results/reader
      - workspace/results/trust
      - workspace/data/paper/test.parquet
      - workspace/data/corrections
      - workspace/data/fleet/test.parquet
      - workspace/data/varied/test.parquet
      - dertrust/bundle.py
      - dertrust/core
      - dertrust/parsing
      - dertrust/platform/registry/gate.py
      - dertrust/platform/stages/evaluate.py
      - dertrust/readers/text
      - dertrust/synthetic/paper.py
      - dertrust/threads.py
      - dertrust/trust
    params:
      - evaluation
    outs:
      - workspace/models/bundle
      - workspace/results/scores.parquet
    metrics:
      - workspace/results/evaluation.json

  register:
    desc: The bundle becomes the challenger, and the champion if it passes the gate.
    cmd: python -m dertrust.platform.stages register
    deps:
      - workspace/models/bundle
      - workspace/results/scores.parquet
      - workspace/data/paper/test.parquet
      - workspace/data/corrections
      - workspace/data/fleet/test.parquet
      - workspace/data/varied/test.parquet
      - mlflow/model.py
      - dertrust/bundle.py
      - dertrust/core
      - dertrust/expectation
      - dertrust/files
      - dertrust/fleet
      - dertrust/parsing
      - dertrust/pipeline/expecting.py
      - dertrust/pipeline/frames.py
      - dertrust/pipeline/scorer.py
      - dertrust/platform/registry
      - dertrust/platform/stages/evaluate.py
      - dertrust/platform/stages/register.py
      - dertrust/readers
      - dertrust/synthetic/fleet.py
      - dertrust/synthetic/paper.py
      - dertrust/threads.py
      - dertrust/trust
    params:
      - evaluation
      - gate
    outs:
      # It speaks of one registry, so DVC must never restore it in place of running the stage.
      - workspace/results/decision.json: {cache: false, persist: true}

  fleet_snapshot:
    desc: The store's recent records and annotations, or a sample's while the store is empty.
    cmd: python -m dertrust.platform.stages fleet.snapshot
    # DVC cannot see into a store. An unchanged one gives the same files, so nothing else reruns.
    # The files also carry the section `fleet` of params.yaml, which an older project lacks.
    always_changed: true
    deps:
      - dertrust/bundle.py
      - dertrust/core
      - dertrust/expectation
      - dertrust/files
      - dertrust/fleet
      - dertrust/incidents
      - dertrust/learning/fleet
      - dertrust/parsing
      - dertrust/pipeline
      - dertrust/platform/stages/fleet
      - dertrust/readers
      - dertrust/store
      - dertrust/synthetic/telemetry.py
      - dertrust/threads.py
      - dertrust/trust
    outs:
      - workspace/data/history

  fleet_validate:
    desc: Great Expectations on that history. A failure stops the fit and the backtest.
    cmd: python -m dertrust.platform.stages fleet.validate
    meta: {retries: 0}
    deps:
      - workspace/data/history
      - dertrust/core
      - dertrust/incidents/annotations.py
      - dertrust/learning/fleet
      - dertrust/platform/stages/fleet
      - dertrust/validation.py
    outs:
      - workspace/results/fleet/validation.json

  fleet_fit:
    desc: Settings of the expectation and the detector, fitted to the earlier months.
    cmd: python -m dertrust.platform.stages fleet.fit
    deps:
      - workspace/data/history
      - workspace/results/fleet/validation.json
      - dertrust/bundle.py
      - dertrust/core
      - dertrust/expectation
      - dertrust/incidents
      - dertrust/learning/fleet
      - dertrust/platform/stages/fleet
      - dertrust/shipped/trust
      - dertrust/trust
    outs:
      - workspace/models/fleet

  fleet_backtest:
    desc: The champion and the fitted settings on the later months, and the gate's decision.
    cmd: python -m dertrust.platform.stages fleet.backtest
    deps:
      - workspace/data/history
      - workspace/models/fleet
      # It waits for `register`, so that the two never move the champion at once.
      - workspace/results/decision.json
      - dertrust/bundle.py
      - dertrust/core
      - dertrust/expectation
      - dertrust/files
      - dertrust/fleet
      - dertrust/incidents
      - dertrust/learning/fleet
      - dertrust/parsing
      - dertrust/pipeline
      - dertrust/platform/registry
      - dertrust/platform/stages/fleet
      - dertrust/readers
      - dertrust/store
      - dertrust/synthetic/fleet.py
      - dertrust/synthetic/paper.py
      - dertrust/threads.py
      - dertrust/trust
    outs:
      - workspace/results/fleet/noticed.parquet
      # As for `register`.
      - workspace/results/fleet/backtest.json: {cache: false, persist: true}

  trust_study:
    desc: The papers' trust models beside ours, under noise and single faults.
    cmd: python -m dertrust.platform.stages papers.trust_study
    deps:
      - workspace/models/trust
      - dertrust/core
      - dertrust/learning/device.py
      - dertrust/learning/trust.py
      - dertrust/papers/recipes.py
      - dertrust/papers/trust_models.py
      - dertrust/papers/trust_study.py
      - dertrust/platform/stages/papers/trust_study.py
      - dertrust/synthetic/fleet.py
      - dertrust/synthetic/paper.py
      - dertrust/trust/examples.py
      - dertrust/trust/network.py
      - dertrust/trust/policy.py
      - dertrust/trust/shapley.py
    params:
      - ${profile}.trust_study
    outs:
      - workspace/results/trust_study/noise.csv
      - workspace/results/trust_study/single_faults.csv
      - workspace/results/trust_study/accuracy.csv
      - workspace/results/trust_study/f1.csv
      - workspace/results/trust_study/auc.csv
      - workspace/results/trust_study/noise_curves.png
      - workspace/results/trust_study/single_faults.png
      - workspace/results/trust_study/shap_summary.png
      - workspace/results/trust_study/attention_summary.png
    metrics:
      - workspace/results/trust_study/metrics.json

  papers_train:
    desc: The papers' regressors and the fine-tuned language model.
    cmd: python -m dertrust.platform.stages papers.train
    meta: {queue: gpu}
    deps:
      - workspace/results/validation/paper.json
      - workspace/data/paper/train.parquet
      - dertrust/core
      - dertrust/learning/checkpoint.py
      - dertrust/learning/device.py
      - dertrust/learning/gpt2.py
      - dertrust/learning/muon.py
      - dertrust/papers/extractors.py
      - dertrust/papers/hub.py
      - dertrust/papers/language_model.py
      - dertrust/papers/loop.py
      - dertrust/papers/recipes.py
      - dertrust/papers/regressor.py
      - dertrust/papers/regressor_fit.py
      - dertrust/papers/shortcuts.py
      - dertrust/papers/transformer.py
      - dertrust/platform/stages/papers/model.py
      - dertrust/platform/stages/papers/plan.py
      - dertrust/platform/stages/papers/train.py
      - dertrust/synthetic/logs.py
      - dertrust/synthetic/paper.py
    params:
      - ${profile}.papers_train
    outs:
      - workspace/models/papers
    metrics:
      - workspace/results/papers_train.json

  papers_answer:
    desc: Those models and the baseline language models answer the test logs.
    cmd: python -m dertrust.platform.stages papers.answer
    meta: {queue: gpu}
    deps:
      - workspace/models/papers
      - workspace/data/paper/test.parquet
      - workspace/data/varied/test.parquet
      - dertrust/core
      - dertrust/learning/checkpoint.py
      - dertrust/learning/device.py
      - dertrust/learning/gpt2.py
      - dertrust/papers/extractors.py
      - dertrust/papers/hub.py
      - dertrust/papers/language_model.py
      - dertrust/papers/loop.py
      - dertrust/papers/recipes.py
      - dertrust/papers/regressor.py
      - dertrust/papers/transformer.py
      - dertrust/platform/stages/papers/answer.py
      - dertrust/platform/stages/papers/plan.py
      - dertrust/synthetic/logs.py
      - dertrust/synthetic/paper.py
    params:
      - ${profile}.papers_train
      - ${profile}.papers_answer
      - ${profile}.papers_logs
    outs:
      - workspace/results/papers_answers

  papers_compare:
    desc: Every extractor, ours too, under the same names in the experiment `extraction`.
    cmd: python -m dertrust.platform.stages papers.compare
    deps:
      - workspace/results/papers_answers
      - workspace/models/bundle
      - workspace/data/paper/train.parquet
      - workspace/data/paper/test.parquet
      - workspace/data/varied/test.parquet
      - dertrust/bundle.py
      - dertrust/core
      - dertrust/papers/comparison.py
      - dertrust/papers/extractors.py
      - dertrust/papers/figures.py
      - dertrust/papers/recipes.py
      - dertrust/papers/served.py
      - dertrust/papers/trust_models.py
      - dertrust/parsing
      - dertrust/platform/stages/papers/compare.py
      - dertrust/platform/stages/papers/plan.py
      - dertrust/readers/text
      - dertrust/synthetic/logs.py
      - dertrust/synthetic/paper.py
      - dertrust/threads.py
      - dertrust/trust/examples.py
      - dertrust/trust/network.py
      - dertrust/trust/policy.py
    params:
      - ${profile}.papers_logs
    outs:
      - workspace/results/papers/summary.csv
      - workspace/results/papers/scores.csv
      - workspace/results/papers/r2_bars.png
      - workspace/results/papers/mae_bars.png
      - workspace/results/papers/test_sets.png
      - workspace/results/papers/resources.png
      - workspace/results/papers/classifier.png
    metrics:
      - workspace/results/papers/metrics.json

plots:
  - workspace/results/reader/curves.json: {x: step, y: [loss, validation_loss]}
  - workspace/results/trust/curves.json: {x: step, y: validation_loss}
  - workspace/results/trust_study/accuracy.csv: &noise
      x: sigma
      y: [dertrust, 2025 network, random forest, 2026 classifier, majority class]
  - workspace/results/trust_study/f1.csv: *noise
  - workspace/results/trust_study/auc.csv: *noise
  - workspace/results/trust_study/noise_curves.png
  - workspace/results/trust_study/single_faults.png
  - workspace/results/trust_study/shap_summary.png
  - workspace/results/trust_study/attention_summary.png
  - extraction_error:
      template: bar_horizontal
      x: mae_with_invalid
      y: {workspace/results/papers/summary.csv: run}
  - workspace/results/papers/r2_bars.png
  - workspace/results/papers/mae_bars.png
  - workspace/results/papers/test_sets.png
  - workspace/results/papers/resources.png
  - workspace/results/papers/classifier.png
