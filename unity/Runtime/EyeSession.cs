using System;
using System.Collections.Generic;
using UnityEngine;

namespace EyetrackVR
{
    /// <summary>
    /// Runs the steps of a session in the order in which they are asked for. Each ends in one Finished event.
    /// When a step fails, those waiting behind it are left out.
    /// </summary>
    [AddComponentMenu("eyetrack_vr/Eye Session")]
    public sealed class EyeSession : LinkedBehaviour
    {
        [Tooltip("In metres, in the head's local space.")]
        public Vector3[] calibrationTargets = Targets.Circles();

        public Vector3[] validationTargets = Targets.Grid(10, 1.5f);

        [Range(0.5f, 30)]
        public float secondsPerTarget = 1.5f;

        [Tooltip("A target of your own, at its size for 1 m. Empty means a white disc with a black dot.")]
        public GameObject targetPrefab;

        [Tooltip("Shows in the headset how to seat it, while no step is running.")]
        public bool showFitGuidance;

        public event Action<SessionResult> Finished = delegate { };

        public FitGuidance Fit { get; } = new FitGuidance();

        /// <summary>The profile in use in Capture.</summary>
        public string Participant { get; private set; } = "";

        /// <summary>Whether there is a calibration in use, and so gaze.</summary>
        public bool IsCalibrated { get; private set; }

        public bool IsBusy => steps.Count > 0;

        readonly HeadsetDisplay display = new HeadsetDisplay();
        readonly Queue<Step> steps = new Queue<Step>();

        /// <summary>Loads that person's profile. With a new name there is no gaze until a calibration.</summary>
        public void ChooseParticipant(string participant) => steps.Enqueue(new ChoiceStep(this, participant));

        [ContextMenu("Calibrate")]
        public void Calibrate() => steps.Enqueue(new RunStep(this, SessionStep.Calibrate, calibrationTargets));

        /// <summary>Measures the accuracy of the calibration in use, and changes nothing.</summary>
        [ContextMenu("Validate")]
        public void Validate() => steps.Enqueue(new RunStep(this, SessionStep.Validate, validationTargets));

        /// <summary>Measures the offset on one target, and changes nothing.</summary>
        [ContextMenu("Check")]
        public void Check() => steps.Enqueue(new LookStep(this, SessionStep.Check));

        /// <summary>Shifts the gaze onto one target.</summary>
        [ContextMenu("Recentre")]
        public void Recentre() => steps.Enqueue(new LookStep(this, SessionStep.Recentre));

        /// <summary>Stops the running step and leaves out the rest. A step that Capture is already finishing gives its result.</summary>
        [ContextMenu("Abort")]
        public void Abort()
        {
            foreach (Step step in steps)
                step.Abort("It was aborted.");
        }

        internal void ShowTarget(Vector3 localM) => display.ShowTarget(link.Head, localM, targetPrefab);

        internal void HideTarget() => display.HideTarget();

        protected override void Attach()
        {
            link.Received += Receive;
            link.Disconnecting += Leave;
        }

        protected override void Detach()
        {
            link.Received -= Receive;
            link.Disconnecting -= Leave;
            Leave();
            display.ShowText(link.Head, "");
        }

        void OnDestroy() => display.Destroy();

        void Update()
        {
            if (IsBusy && !steps.Peek().Advance())
                Finish();
            display.ShowText(link.Head, showFitGuidance && !IsBusy ? Fit.Text : "");
        }

        void Leave()
        {
            if (!IsBusy)
                return;
            steps.Peek().Leave();
            Finish();
        }

        void Finish()
        {
            HideTarget();
            var ended = new List<Step> { steps.Dequeue() };
            // Otherwise a refused name would have the next person calibrate into the last one's profile.
            while (!ended[0].Result.Succeeded && IsBusy)
            {
                steps.Peek().Abort($"It was left out, because {ended[0].Result.Step} did not succeed.");
                ended.Add(steps.Dequeue());
            }
            foreach (Step step in ended)
                Finished(step.Result);
        }

        void Receive(string topic, Dictionary<string, object> fields)
        {
            string subject = Fields.Text(Fields.At(fields, "subject"));
            if (subject == "eyetrack_vr.eye.status")
                Fit.Update(fields);
            else if (subject == "eyetrack_vr.status")
            {
                Participant = Fields.Text(Fields.At(fields, "profile"));
                IsCalibrated = Fields.Text(Fields.At(fields, "active_gazer")) != "";
            }
            else if (subject == "calibration.successful")
                IsCalibrated = true;  // the status comes only after the result
            if (IsBusy && subject != "")
                steps.Peek().Receive(subject, fields);
        }
    }
}
