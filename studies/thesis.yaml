# The preprocessing thesis's main experiment: six variants by two U-Nets, on Cityscapes.
dataset: cityscapes                   # sourced
classes: 4                            # sourced
official_val: true                    # sourced
size: 512x256                         # sourced
reduction: bilinear                   # sourced
score_size: working                   # sourced
variant: all                          # sourced
model: [unet3, unet4]                 # sourced
trials: 0                             # sourced: no tuning
epochs: 20                            # sourced
batch_size: 4                         # sourced
crop: 0                               # sourced: whole images
flip: false                           # assumed
loss: ce                              # assumed
class_weights: none                   # assumed
rare_crops: 0                         # assumed
precision: float32                    # assumed
optimizer: adam                       # assumed
learning_rate: 1.0e-4                 # sourced
schedule: plateau                     # sourced; the factor of 0.1 is assumed
monitor: loss                         # sourced
patience: 6                           # assumed
