# Grades a class on any computer. book/instructors.md has the command.
FROM python:3.13-slim
COPY pyproject.toml README.md /root/source/
COPY pgkit /root/source/pgkit
RUN sh /root/source/pgkit/lab/assignment/machine/install.sh /root/source
# Only root can enter /root, whatever the permissions of the folder mounted here.
WORKDIR /root/course
ENTRYPOINT ["/opt/pgkit/bin/pgkit", "grade", "--throwaway-machine"]
