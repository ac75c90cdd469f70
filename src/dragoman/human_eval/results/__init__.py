"""The statistics of a campaign, and the report that shows them."""
