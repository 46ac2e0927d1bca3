# Every training setting. A mistyped key is refused, and a change reruns only the stages that use it.

# quick: minutes on two cores. cpu: an hour or two on two cores. paper: the full recipes, for a GPU.
profile: quick

trust:
  seed: 0
  alpha: 10.0  # how many expected messages one unexpected message outweighs
  theta: 0.7  # a unit with less trust is untrusted
  heads: 8
  steps: 1000
  batch_size: 1024
  learning_rate: 0.1
  noise: 0.18

corrections:
  seed: 0
  documents: 2500  # training documents made from the corrections

evaluation:
  documents_per_slice: 400

# A challenger must gain on the champion beyond noise, lose nothing beyond noise, and meet these
# limits on every slice of the test data.
gate:
  floors:
    paper: {fields_right: 0.995, fields_wrong: 0.001, verdicts_right: 0.99}
    fleet: {fields_right: 0.995, fields_wrong: 0.001, verdicts_right: 0.99}
    varied: {fields_right: 0.85, fields_wrong: 0.03}
  tolerance:  # how far it may fall behind the champion, even by chance
    paper: {fields_right: 0.001, fields_wrong: 0.0005, verdicts_right: 0.005}
    fleet: {fields_right: 0.001, fields_wrong: 0.0005, verdicts_right: 0.005}
    varied: {fields_right: 0.01, fields_wrong: 0.003}

# Learning from the fleet's own history. The earlier half is fitted, and the later half judges.
fleet:
  months: 24
  false_incidents: 0.4  # the most in a DER-year that the detector's thresholds are fitted for
  trials: 5  # losses of each size that are put into each DER

quick:
  units:
    seed: 0
    paper: {train: 4000, test: 500}  # logs for each of solar and wind, in each format
    fleet: {train: 5000, test: 1500}  # logs in each format
  documents: &quick_documents {seed: 0, train: 6000, calibration: 1500, test: 2000}
  reader: &quick_reader
    start_from: shipped
    unit_logs: 100
    fit: {seed: 0, steps: 400, tokens_a_batch: 1024, learning_rate: 0.0003}
  trust_study: &quick_study {seed: 0, repeats: 3, units: 6000, epochs: 30, explained_rows: 100}
  papers_train:
    regressors:
      - &short_regressor {case: solar-json, logs: 2000, validation_share: 0.02, batch_size: 16, learning_rate: 0.001, dropout: 0, shortcuts: {}}
  papers_logs: {paper: 50, large: 200, daily: 50, varied: 100}
  papers_answer:
    language_models:
      - {model: deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B, download: false}
      - {model: google/gemma-2-2b-it, download: false}
      - {model: microsoft/Phi-3-mini-4k-instruct, download: false}
      - {model: HuggingFaceTB/SmolLM2-135M-Instruct}
    cases: [solar-json]
    written_logs: {paper: 2, large: 0, daily: 0, varied: 0}

cpu:
  units:
    seed: 0
    paper: {train: 48000, test: 1000}
    fleet: {train: 5000, test: 1500}
  documents: *quick_documents
  reader: *quick_reader
  trust_study: *quick_study
  papers_train:
    regressors:
      - {<<: *short_regressor, case: solar-json, logs: 6000}
      - {<<: *short_regressor, case: wind-json, logs: 4000, shortcuts: {within_class: true}}
      - {<<: *short_regressor, case: solar-scada, logs: 11000}
      - {<<: *short_regressor, case: wind-scada, logs: 4000, shortcuts: {within_class: true}}
      - {case: solar-json, suffix: plain, logs: 48000, validation_share: 0.02, validations_per_epoch: 10}  # no shortcuts
      - {<<: *short_regressor, variant: "2025", logs: 2400, patience: 10, validations_per_epoch: 5}
      - {<<: *short_regressor, variant: attention-pooling, logs: 2400}
      - {<<: *short_regressor, variant: text-head, logs: 2400, learning_rate: 0.003}
    fine_tunes:
      - {base: {model: HuggingFaceTB/SmolLM2-135M-Instruct}, case: solar-json, logs: 200, validation_share: 0.04, batch_size: 2, learning_rate: 0.002, top_blocks: 4}
  papers_logs: {paper: 50, large: 1000, daily: 100, varied: 200}
  papers_answer:
    language_models:
      - {model: deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B, download: false}
      - {model: google/gemma-2-2b-it, download: false}
      - {model: microsoft/Phi-3-mini-4k-instruct, download: false}
      - {model: HuggingFaceTB/SmolLM2-135M-Instruct}
      - {model: HuggingFaceTB/SmolLM2-360M-Instruct}
    cases: [solar-json]
    written_logs: {paper: 50, large: 0, daily: 4, varied: 2}

paper:
  units:
    seed: 0
    paper: {train: 100000, test: 2000}
    fleet: {train: 50000, test: 3000}
  documents: {seed: 0, train: 300000, calibration: 5000, test: 5000, short_share: 0.15}
  reader:
    start_from: random
    unit_logs: 3000
    fit: {seed: 0, steps: 30000, tokens_a_batch: 8192, learning_rate: 0.002, muon_rate: 0.01, own_rows: 3600}
  trust_study: {seed: 0, repeats: 10, units: 25000, epochs: 100, explained_rows: 500}
  papers_train:
    regressors:
      - &paper_2026 {case: solar-json, logs: 100000, validation_share: 0.2, epochs: 10, batch_size: 32}
      - {<<: *paper_2026, case: wind-json}
      - {<<: *paper_2026, case: solar-scada}
      - {<<: *paper_2026, case: wind-scada}
      - {<<: *paper_2026, variant: attention-pooling}
      - {<<: *paper_2026, variant: text-head}
      - {variant: "2025", case: solar-scada, logs: 20000, epochs: 5, batch_size: 2, learning_rate: 0.0001, patience: 10, validations_per_epoch: 10}
    fine_tunes:  # 800 logs to train on, and 200 to validate
      - &paper_lora {base: {model: deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B}, case: solar-json, logs: 1000, epochs: 3, batch_size: 4, learning_rate: 0.0002}
      - {<<: *paper_lora, case: wind-json}
      - {<<: *paper_lora, case: solar-scada}
      - {<<: *paper_lora, case: wind-scada}
  papers_logs: {paper: 50, large: 2000, daily: 2000, varied: 2000}
  papers_answer:
    language_models:
      - {model: deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B}
      - {model: google/gemma-2-2b-it}
      - {model: microsoft/Phi-3-mini-4k-instruct}
    sampling: {max_new_tokens: 2048, batch_size: 1}  # room for DeepSeek to reason, within 16 GB
    written_logs: {paper: 50, large: 200, daily: 50, varied: 50}
