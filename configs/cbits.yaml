# CryptoRoBERTa, from "CBITS: Crypto BERT Incorporated Trading System". Its corpus was general Korean text with about
# 1 GB of crypto text, and none of the fine-tuning news.
#
#   accelerate launch --config_file configs/accelerate/gpus.yaml -m hojae.pretrain \
#       --config configs/cbits.yaml --corpus corpus --out encoder

# As its authors report them. With --arch bert or deberta, these give its other two encoders' architectures.
arch: roberta
size: base
vocab_size: 52001
length: 512
steps: 200000

# They do not report these, so they are BERT's own, for 256 rows a step on eight GPUs. On fewer, raise accumulate.
batch_size: 32
accumulate: 1
learning_rate: 1.0e-4
warmup: 0.05
mask_rate: 0.15
dropout: 0.1
