# Experiment 11 of Riera, Gómez and Mestre's U-Net study on NYU Depth v2 (2020).
# Attention in narrow networks, without and with dilation.
# Their val mIoU: 0.221 and 0.222. They averaged by batch, so ours will not equal it.
dataset: nyuv2                        # sourced
classes: 13                           # sourced
size: 300x300                         # sourced
crop: 256                             # sourced
score_crop: 256                       # sourced
variant: rgb                          # sourced
trials: 0                             # sourced: no tuning
epochs: 500                           # assumed: their best epochs reach 421
patience: 500                         # sourced: the best of all epochs counts
batch_size: 8                         # assumed
schedule: constant                    # assumed
loss: ce                              # sourced
class_weights: none                   # sourced
rare_crops: 0                         # sourced
precision: float32                    # assumed
optimizer: adam                       # sourced
learning_rate: 5.0e-4                 # sourced
weight_decay: 0                       # sourced: PyTorch's weight decay is `l2`
l2: 5.0e-4                            # sourced
dropout: 0.2                          # sourced
flip: true                            # sourced
cases:                                # sourced
  - {model: attention_unet, feature_scale: 4}
  - {model: attention_dilated_unet, feature_scale: 8}
