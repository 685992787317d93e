"""A study as one offline HTML page. Nothing here changes the study."""
