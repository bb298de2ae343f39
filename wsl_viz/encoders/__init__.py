"""From a photo to the features of its regions: backbones, encoders and their cache."""
