"""The Improve page: marking a model's masks, labelling its picks, and retraining it."""
