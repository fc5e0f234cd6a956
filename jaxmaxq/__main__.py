"""`jaxmaxq COMMAND`"""

from jaxmaxq.commands.application import application
from jaxmaxq.commands.compare import compare
from jaxmaxq.commands.evaluate import evaluate
from jaxmaxq.commands.export import export
from jaxmaxq.commands.preview import preview
from jaxmaxq.commands.report import report
from jaxmaxq.commands.reproduce import reproduce
from jaxmaxq.commands.train import train

app = application(train, compare, evaluate, report, preview, export, reproduce)

if __name__ == "__main__":
    app()
