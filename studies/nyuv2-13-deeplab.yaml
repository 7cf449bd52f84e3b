# Experiment 13 of Riera, Gómez and Mestre's U-Net study on NYU Depth v2 (2020).
# A pretrained DeepLabV3, with Adam and with SGD.
# Their val mIoU: 0.459 and 0.564. They averaged by batch, so ours will not equal it.
dataset: nyuv2                        # sourced
classes: 13                           # sourced
size: 300x300                         # sourced
crop: 256                             # sourced
score_crop: 256                       # sourced
variant: rgb                          # sourced
model: deeplabv3                      # sourced
trials: 0                             # sourced: no tuning
epochs: 200                           # assumed: their best epochs are 193 and 195
patience: 200                         # sourced: the best of all epochs counts
batch_size: 8                         # assumed
schedule: constant                    # assumed
loss: ce                              # sourced
class_weights: none                   # assumed
rare_crops: 0                         # sourced
precision: float32                    # assumed
optimizer: [adam, sgd]                # sourced; the momentum of 0.9 is assumed
learning_rate: 1.0e-3                 # sourced
weight_decay: 0                       # sourced: PyTorch's weight decay is `l2`
l2: 1.0e-4                            # sourced
dropout: 0                            # assumed
flip: true                            # assumed
encoder_rate: 1                       # assumed
output_stride: 8                      # assumed: torchvision's
weights: imagenet                     # assumed: they say only 'pretrained'
encoder: resnet101                    # sourced
