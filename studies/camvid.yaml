# The preprocessing thesis's question, asked of CamVid with tuning and repeats.
# docs/camvid-study.md has the answer.
dataset: camvid
variant: all
model: [unet3, unet4, fast]
size: 160x120
epochs: 5
trials: 4
seeds: 3
workers: 2
threads: 1
