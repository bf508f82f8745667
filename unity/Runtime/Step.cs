using System.Collections;
using System.Collections.Generic;
using UnityEngine;

namespace EyetrackVR
{
    /// <summary>One exchange with Capture, advanced once a frame. It first makes sure that the plugin is listening.</summary>
    abstract class Step
    {
        const float GreetingS = 20, GreetAgainS = 2;
        const float AnswerS = 120;  // a fit on a busy computer

        public readonly SessionResult Result;
        protected readonly EyeSession session;

        readonly IEnumerator frames;
        bool greeted, committed, ended;

        protected Step(EyeSession session, SessionStep kind)
        {
            this.session = session;
            Result = new SessionResult { Step = kind };
            frames = Frames().GetEnumerator();
        }

        protected PupilLink Link => session.link;

        /// <summary>Returns false once the result is final.</summary>
        public bool Advance() => !ended && frames.MoveNext() && !ended;

        public void Receive(string subject, Dictionary<string, object> fields)
        {
            if (ended)
                return;
            if (committed)
                ReadAnswer(subject, fields);
            else if (subject == "eyetrack_vr.status" && !greeted)
            {
                greeted = true;
                // Release 0.1.0 would take a validation for a calibration.
                if (!fields.ContainsKey("release"))
                    End(false, "The eyetrack_vr plugin in Capture is too old for this package. Install it again.");
            }
        }

        public void Abort(string reason)
        {
            if (ended || committed)
                return;
            Withdraw();
            Result.Aborted = true;
            End(false, reason);
        }

        /// <summary>Ends now, because nothing more can be shown or received.</summary>
        public void Leave()
        {
            Abort("The session was disabled or disconnected.");
            if (!ended)
                End(false, "The session was disabled or disconnected before Capture's answer came.");
        }

        /// <summary>Shows what there is to show, a frame for each item, and ends by sending the request.</summary>
        protected abstract IEnumerable Perform();

        protected abstract void ReadAnswer(string subject, Dictionary<string, object> fields);

        /// <summary>Tells Capture to drop what has been sent so far.</summary>
        protected virtual void Withdraw() { }

        protected void End(bool succeeded, string reason = "", Dictionary<string, object> answer = null)
        {
            ended = true;
            Result.Succeeded = succeeded;
            Result.Reason = reason;
            Result.Answer = answer;
            Result.Warnings = Fields.Lines(Fields.At(answer, "warnings"));
        }

        protected void EndRefused(Dictionary<string, object> answer) => End(false, Fields.Text(Fields.At(answer, "reason")), answer);

        // Real time, because a study may pause the game's.
        protected static IEnumerable Wait(float seconds)
        {
            for (float endS = Time.realtimeSinceStartup + seconds; Time.realtimeSinceStartup < endS;)
                yield return null;
        }

        protected static float[] Millimetres(Vector3 metres) => new[] { 1000 * metres.x, 1000 * metres.y, 1000 * metres.z };

        IEnumerable Frames()
        {
            foreach (object frame in Greet())
                yield return frame;
            if (!greeted || Link.Head == null)
            {
                End(false, greeted ? "There is no main camera. Set Head on the link."
                    : Link.IsConnected ? "Capture does not answer. Is the eyetrack_vr plugin installed?" : "Pupil is not connected.");
                yield break;
            }
            foreach (object frame in Perform())
                yield return frame;
            committed = true;
            foreach (object frame in Wait(AnswerS))
                yield return frame;
            End(false, $"Capture did not answer within {AnswerS} s.");
        }

        IEnumerable Greet()
        {
            float endS = Time.realtimeSinceStartup + GreetingS, nextS = 0;
            while (!greeted && Time.realtimeSinceStartup < endS)
            {
                if (Link.IsConnected && Time.realtimeSinceStartup >= nextS)
                {
                    Link.Notify("start_plugin", new Dictionary<string, object> { ["name"] = "HeadsetChoreography" });
                    Link.Notify("eyetrack_vr.request_status");
                    nextS = Time.realtimeSinceStartup + GreetAgainS;
                }
                yield return null;
            }
        }
    }
}
