@echo off
rem Set up on Windows: find any Python, or get one, for install.py, which takes the arguments.
setlocal
call :find
if not defined python (
    winget install --exact --id Python.Python.3.11 --source winget --scope user --architecture x64
    call :find
)
if defined python (
    %python% "%~dp0install.py" %*
) else (
    echo error: there is no Python. Install Python 3 from python.org, and run this again.
    cmd /c exit 1
)
set status=%errorlevel%
pause
exit /b %status%

:find
set python=
call :try py -3.11
call :try "%%LOCALAPPDATA%%\Programs\Python\Python311\python.exe"
call :try py -3
call :try python
exit /b

:try
if defined python exit /b
%* -c "import venv" >nul 2>&1
if %errorlevel% == 0 set python=%*
exit /b
