@rem Set up, play a short run in the real window, and fit the models to its log.
@"%~dp0setup.cmd" --demo %*
