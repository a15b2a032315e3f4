"""From a survey as read to what a model learns from: cleaning, selecting and splitting."""
