"""Files to arrays: data sets, labels, steps, augmentation and the cache."""
