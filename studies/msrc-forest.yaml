# The forest of Jingar and Verma's slides on MSRC-21, with none of our additions. The first variant
# is what they had finished, and scored 67.67% with. The second adds textons and histogram models.
dataset: msrc                                   # sourced
variant: [rgb_f17_hog, rgb_f17_hog_textons]     # sourced
model: forest                                   # sourced
trials: 0                                       # sourced: no tuning
trees: 30                                       # sourced
tree_depth: 20                                  # sourced
test_pool: 30000                                # sourced
node_tests: 200                                 # sourced
texton_count: 30                                # sourced
histogram_models: true                          # sourced
class_balance: 1                                # sourced: sampled from each class; equally is assumed
experts: mixture                                # assumed: the slides describe both
tree_samples: 12000                             # assumed
leaf_samples: 3                                 # assumed
reach: 0.3                                      # assumed
cell_size: 4                                    # assumed
flip: false                                     # assumed
stages: 1                                       # sourced
texture: false                                  # sourced
position: false                                 # sourced
discriminant: 0                                 # sourced
image_prior: 0                                  # sourced
edge_smoothing: 0                               # sourced
